"""The view in real Chromium. One browser and one server are shared, since starting them is most of the time."""
