"""Jobs: from files to saved notes, through one limit. The CLI, the UI and Python users all call this."""
