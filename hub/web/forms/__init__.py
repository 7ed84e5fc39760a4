"""Forms for the tables of goal files. Each turns a table's keys into fields and back, and keeps what it cannot show."""
