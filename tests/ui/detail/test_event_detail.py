import base64
from itertools import chain, permutations

import pytest
from PySide6.QtCore import QBuffer, QEvent
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QScrollArea

from inspector.trace.events import Document, Event, Exchange, Kind
from inspector.trace.messages import Media, Other, Reasoning, Template, ToolCall, ToolSchema
from inspector.trace.runs import Context
from inspector.ui.detail.pictures import MediaView
from inspector.ui.json_tree import JsonTree
from inspector.ui.tasks import activity
from inspector.ui.text_view import TextReader, TextView
from tests.builders import model, run_of, say, tool
from tests.ui.driving import click, settle, show, texts
from tests.ui.samples import refund_run


def values(window):
    settle()
    trees = [tree for tree in window.detail.findChildren(JsonTree) if tree.isVisible()]
    return [tree.topLevelItem(at).text(0) for tree in trees for at in range(tree.topLevelItemCount())]


def png():
    image, buffer = QImage(40, 30, QImage.Format.Format_RGB32), QBuffer()
    image.fill(0)
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def test_a_failed_tool_shows_its_error_and_arguments_and_can_be_copied(window):
    show(window, refund_run())
    assert {"get_order", "Failed", "timed out"} <= set(texts(window.detail))
    assert values(window) == ['id "A-1007"']
    click(window.detail, "Copy this event")
    settle()
    assert '"message": "timed out"' in QApplication.clipboard().text()


def test_a_model_call_shows_everything_that_shaped_it(window):
    event = model(
        [say("user", f"message {at}") for at in range(30)], Reasoning("hmm"), "Hello", Other({"x": 1})
    )
    event.call.settings = {"temperature": 0.2}
    event.call.tools = [ToolSchema("get_order", "Finds an order", {"type": "object"})]
    event.call.templates = [Template("Hi {name}", {"name": "Ada"})]
    event.raw = {"spanId": "ab"}
    show(window, run_of(event, context=Context(revision="abc123")))
    assert "message 29" in texts(window.detail)
    for title in ("Settings", "Tools offered", "Prompt template", "Run context", "Raw record"):
        click(window.detail, title)
    for more in ("Show 20 more of 27", "Show 7 more"):
        click(window.detail, more)
    assert {
        "temperature 0.2",
        'type "object"',
        'name "Ada"',
        'revision "abc123"',
        'spanId "ab"',
        "x 1",
    } <= set(values(window))
    assert {"Hello", "hmm", "Finds an order", "Hi {name}", "message 0"} <= set(texts(window.detail))


def test_documents_and_http_exchanges_are_shown(window):
    exchange = Exchange(method="GET", url="http://shop.test/7", status=200, response='{"state": "sent"}')
    found = Event(kind=Kind.RETRIEVAL, name="policy", documents=[Document("30 days", "returns.md", 0.9)])
    show(window, run_of(found, Event(kind=Kind.HTTP, name="GET shop.test/{id}", exchange=exchange)))
    assert "30 days" in texts(window.detail)
    window.workspace.select(1)
    assert values(window) == ['state "sent"']
    assert {"GET http://shop.test/7", "200"} <= set(texts(window.detail))


def test_a_huge_value_is_previewed_and_the_rest_is_on_demand(window):
    show(window, run_of(tool("dump", result="word " * 1_000_000)))
    assert max(map(len, texts(window.detail))) < 3000
    click(window.detail, "Show all 5,000,000 characters")
    assert window.findChild(TextReader).isVisible()


def test_an_image_is_shown_and_saved_but_an_address_is_never_loaded(window, tmp_path, monkeypatch):
    local = tmp_path / "local.png"
    local.write_bytes(png())
    inline = Media("image/png", base64.b64encode(png()).decode())
    show(
        window,
        run_of(model([say("user", inline, Media(url=local.as_uri()), Media(data="not an image"))], "Hm")),
    )
    assert [view.canvas.image.width() for view in window.detail.findChildren(MediaView)] == [40, 0, 0]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "saved.png"), ""))
    click(window.detail, "Save unredacted…")
    settle()
    assert (tmp_path / "saved.png").read_bytes() == png()


def test_a_screenshot_in_a_tools_result_is_shown(window):
    show(
        window,
        run_of(tool("look", result={"shot": f"data:image/png;base64,{base64.b64encode(png()).decode()}"})),
    )
    assert window.detail.findChild(MediaView).canvas.image.height() == 30


def test_a_recording_of_our_own_has_raw_records_too(window):
    show(window, run_of(tool("look"), recorded_here=True))
    click(window.detail, "Raw record")
    assert 'kind "tool"' in values(window)


def test_long_text_has_its_height_before_the_first_paint(window):
    long = model([say("user", "many words " * 500)], "and more " * 500)
    show(window, run_of(tool("look"), long))
    page = window.detail.findChild(QScrollArea).widget()
    window.workspace.select(1)
    while window.detail.shown[1] != 1:
        QApplication.sendPostedEvents(activity())
    at_first = page.height()
    settle()
    assert at_first == page.height() > 720


def everything_held(pane):
    """Hidden widgets too, since they are kept for later events."""
    settle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    trees = pane.findChildren(JsonTree)
    return " ".join(
        (
            *(label.text() for label in pane.findChildren(QLabel)),
            *(view.toPlainText() for view in pane.findChildren(TextView)),
            *(tree.topLevelItem(at).text(0) for tree in trees for at in range(tree.topLevelItemCount())),
        )
    )


def events_of_every_shape():
    asked = [say("user", f"stale {at}") for at in range(30)]
    found = [Document("stale text", "stale.md", 0.9, {"stale": 1})]
    return [
        model(asked, Reasoning("stale thought"), "stale " * 900, ToolCall("stale", {"stale": 1})),
        tool("stale", {"stale": 1}, "stale", error="stale", note="stale"),
        Event(kind=Kind.RETRIEVAL, name="stale", input="stale", documents=found),
        Event(kind=Kind.HTTP, name="stale", exchange=Exchange(method="GET", url="stale", response="stale")),
    ]


@pytest.mark.parametrize("row", range(4))
def test_nothing_of_an_event_is_left_when_another_is_shown(window, row):
    fresh = [
        tool("look", {"id": 7}, "found"),
        model([say("user", "Hi")], "Hello"),
        Event(kind=Kind.SPAN, name="step"),
    ]
    show(window, run_of(*events_of_every_shape(), *fresh), 4)
    for other in (4, 5, 6):
        window.workspace.select(row)
        assert "stale" in everything_held(window.detail)
        window.workspace.select(other)
        assert "stale" not in everything_held(window.detail)


def test_an_event_looks_the_same_whatever_was_shown_before(window):
    events = events_of_every_shape()
    show(window, run_of(*events), 0)
    pictures = {}
    for row in chain(*permutations(range(len(events)), 2)):
        window.workspace.select(row)
        settle()
        picture = window.detail.grab().toImage()
        assert pictures.setdefault(row, picture) == picture


def test_marks_and_selections_do_not_pass_to_the_next_event(window):
    show(window, run_of(tool("look", {"id": "kettle"}, "a kettle"), tool("look", {"id": "cup"}, "a cup")), 0)
    window.workspace.look_for("kettle")
    settle()
    tree, view = window.detail.findChild(JsonTree), window.detail.findChild(TextView)
    tree.setCurrentItem(tree.topLevelItem(0))
    view.selectAll()
    assert view.extraSelections()
    window.workspace.sought = ""
    window.workspace.select(1)
    settle()
    assert (view.toPlainText(), view.extraSelections(), view.textCursor().hasSelection()) == (
        "a cup",
        [],
        False,
    )
    assert (tree.topLevelItem(0).text(0), tree.wanted, tree.selectedItems()) == ('id "cup"', "", [])


def test_a_link_leads_to_the_text_of_the_event_on_show(window):
    show(window, run_of(tool("dump", result="first " * 1000), tool("dump", result="later " * 1000)), 0)
    window.workspace.select(1)
    settle()
    click(window.detail, "Show all 6,000 characters")
    assert [reader.view.toPlainText()[:5] for reader in window.findChildren(TextReader)] == ["later"]


def test_a_value_too_tall_to_fit_can_be_scrolled_to_its_end(window):
    show(window, run_of(tool("list", result={str(at): "many words " * 30 for at in range(100)})))
    bar = window.detail.findChild(JsonTree).verticalScrollBar()
    assert bar.isVisible()
    assert bar.maximum() > 0
