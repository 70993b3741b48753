"""Tables, figures and the HTML report. They format findings and compute nothing."""
