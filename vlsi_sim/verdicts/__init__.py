"""When a design passes: one count of the dies, and the rules that every question judges it by."""
