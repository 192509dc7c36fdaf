"""For `streamlit run app/streamlit_app.py`: the same desk, behind the same guard, as `pagegloss`."""

import sys

import streamlit as st

from pagegloss.errors import PageglossError
from pagegloss.ui.server import app_arguments

try:
    arguments = app_arguments()
except PageglossError as error:
    sys.exit(f"Error: {error}")

app = st.App(**arguments)
