"""For `streamlit run app/streamlit_app.py`: the same desk, behind the same guard, as `pagegloss`."""

import streamlit as st

from pagegloss.ui.server import app_arguments

app = st.App(**app_arguments())
