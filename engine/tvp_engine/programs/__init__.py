"""Running a program over the tools, and finding how sure its value is."""
