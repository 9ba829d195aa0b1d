from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from inspector.trace.redaction.rules import RedactionRules, load_rules, save_rules
from tests.builders import model, run_of, say, tool
from tests.ui.driving import click, settle, show, texts
from tests.ui.share.test_share import get_listed_values, open_share, save

REQUEST = "The blue_heron order is late. Write to help@shop.example or grace@navy.example."


def open_dialog(window, *events):
    show(window, run_of(model([say("user", REQUEST)], "Looking."), *events, name="The blue_heron order"))
    return open_share(window)


def toggle_value(dialog, value):
    values = dialog.preview.values
    values.view.setCurrentIndex(values.model.index(get_listed_values(dialog).index(value), 0))
    QTest.keyClick(values.view, Qt.Key.Key_Space)
    settle()


def add_text(dialog, text):
    dialog.preview.addition.setText(text)
    click(dialog, "Remove")
    settle()


def test_a_kept_value_is_exported_once_and_the_rules_are_unchanged(window, tmp_path):
    dialog = open_dialog(window)
    toggle_value(dialog, "help@shop.example")
    assert "1 value taken out  ·  1 kept" in texts(dialog)
    save(dialog, tmp_path / "first.thaw")
    exported = (tmp_path / "first.thaw").read_text()
    assert "help@shop.example" in exported
    assert "grace@navy.example" not in exported
    assert load_rules() == RedactionRules()

    save(open_share(window), tmp_path / "second.thaw")
    assert "help@shop.example" not in (tmp_path / "second.thaw").read_text()


def test_a_saved_term_can_be_kept_and_removed_again(window):
    save_rules(RedactionRules(terms=("heron",)))
    dialog = open_dialog(window)
    toggle_value(dialog, "heron")
    assert "heron" in dialog.preview.summary.toPlainText()
    toggle_value(dialog, "heron")
    assert "heron" not in dialog.preview.summary.toPlainText()
    assert load_rules() == RedactionRules(terms=("heron",))


def test_selected_text_is_removed_from_one_export_and_its_file_name(window, tmp_path):
    dialog = open_dialog(window)
    dialog.preview.tabs.setCurrentIndex(1)
    assert dialog.preview.summary.find("blue_heron")
    click(dialog, "Remove selection")
    settle()
    assert "heron" not in save(dialog, tmp_path / "case.thaw")
    assert "heron" not in (tmp_path / "case.thaw").read_text()
    assert load_rules() == RedactionRules()
    assert "heron" in open_share(window).preview.summary.toPlainText()


def test_additions_become_rules_only_on_request(window):
    dialog = open_dialog(window, tool("get_order", result={"locker": "North 4471"}))
    add_text(dialog, "heron")
    dialog.preview.kind.setCurrentIndex(1)
    add_text(dialog, "locker")
    toggle_value(dialog, "help@shop.example")
    assert "North 4471" not in dialog.preview.summary.toPlainText()
    assert load_rules() == RedactionRules()
    click(dialog, "Save as rules")
    assert load_rules() == RedactionRules(terms=("heron",), fields=("locker",))


def test_a_mistyped_term_is_reported_and_can_be_withdrawn(window):
    dialog = open_dialog(window)
    add_text(dialog, "herron")
    assert dialog.preview.values.model.index(0, 2).data() == "Not found"
    toggle_value(dialog, "herron")
    assert "herron" not in get_listed_values(dialog)


def test_the_filter_finds_any_of_many_values_and_secrets_cannot_be_kept(window):
    result = {"recipients": [f"user{index}@shop.example" for index in range(1200)], "api_key": "k3y-" * 6}
    dialog = open_dialog(window, tool("list_recipients", result=result))
    values = dialog.preview.values
    values.filter.setText("USER999@")
    assert get_listed_values(dialog) == ["user999@shop.example"]
    values.filter.setText("secret")
    assert values.model.rowCount() == 1
    assert not values.model.flags(values.model.index(0, 0)) & Qt.ItemFlag.ItemIsUserCheckable
