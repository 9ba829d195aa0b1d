from inspector.trace.messages import Choice
from tests.builders import model, run_of, say
from tests.ui.driving import settle, show, texts


def test_every_choice_of_a_reply_is_shown(window):
    event = model([say("user", "Draft an apology.")], "We are sorry.")
    event.call.other_choices = [Choice(say("assistant", "Please accept our"), "length")]
    show(window, run_of(event))
    settle()
    shown = " ".join(texts(window.detail))
    assert all(text in shown for text in ("Reply 1 of 2", "Reply 2 of 2", "cut off at the token limit"))
