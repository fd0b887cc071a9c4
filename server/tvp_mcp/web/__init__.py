"""Serving over HTTP: MCP, photo uploads and the page, behind one guard."""
