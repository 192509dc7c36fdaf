"""One run of the page: language, navigation, the sidebar and the chosen screen."""

from html import escape
from importlib.resources import files
from types import ModuleType

import streamlit as st

from pagegloss.export import NOTE_CSS
from pagegloss.ui import live, markup, sidebar, widgets
from pagegloss.ui.i18n import speak, t
from pagegloss.ui.screens import doctor, library, read, repair, review, start, watch
from pagegloss.ui.state import shared

_STYLE = (files(__package__) / "style.css").read_text(encoding="utf-8") + NOTE_CSS
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" '
    'fill="#0f766e"/><path d="M6 8h10v16H6zM19 9h7v2h-7zM19 15h7v2h-7zM19 21h5v2h-5z" fill="#fff"/></svg>'
)


def show() -> None:
    speak(st.query_params.get("lang") or st.context.locale)
    st.set_page_config("pagegloss", _ICON, layout="wide", initial_sidebar_state="auto")
    st.html(f"<style>{_STYLE}</style>")
    live.begin()
    # Errors of callbacks and of downloads, which have no place of their own on the page.
    problems = st.session_state.setdefault("problems", [])
    header, body, footer = st.container(), st.container(), st.container(key="footer")
    with body, widgets.reported():
        live.watch(lambda: [job.state for job in shared.desk.processor.jobs()])
        shared.record_history()
        with header:
            screen = _navigation()
            while problems:
                widgets.say(problems.pop(0), "error")
            live.watch(problems.__len__)
        with st.sidebar, widgets.reported():
            sidebar.show()
        with st.container(key=f"screen-{screen.__name__.rpartition('.')[2]}"):
            screen.show()
    with footer:
        live.end()


def apologise(_: Exception) -> bool:
    """In place of a traceback, which Streamlit has logged."""
    widgets.say(
        t(
            "Something went wrong in pagegloss itself. Your notes are saved. Reload the page; if it "
            "happens again, report it with the details from the terminal."
        ),
        "error",
    )
    return True


def _navigation() -> ModuleType:
    screens = {
        "start": (t("Start"), start),
        "watch": (t("Watch"), watch),
        "read": (t("Read"), read),
        "review": (t("Review"), review),
        "library": (t("Library"), library),
        "repair": (t("Transcripts"), repair),
        "doctor": (t("Doctor"), doctor),
    }
    busy, view = bool(shared.running_jobs()), st.query_params.get("view", "")
    if view not in screens:
        view = "read" if "doc" in st.query_params else "watch" if busy else "start"
        st.query_params["view"] = view
    links = "".join(
        f'<a href="{markup.address(view=name)}" aria-current="{"page" if name == view else "false"}">'
        f"{escape(label)}{'<i class=pg-writing></i>' * (busy and name == 'watch')}</a>"
        for name, (label, _) in screens.items()
    )
    live.html("navigation", f'<nav class="pg-nav"><b>{_ICON}pagegloss</b>{links}</nav>')
    return screens[view][1]
