"""The measuring view: one page and what it asks for, the same in a chat and over HTTP."""
