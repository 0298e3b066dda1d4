"""report.html: `report` writes the page, `figures` picks its pictures, `wording` its sentences."""
