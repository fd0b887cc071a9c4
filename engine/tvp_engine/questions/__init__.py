"""Reading a question without a model: its shape, for retrieval, and its form, for recall."""
