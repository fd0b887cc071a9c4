"""A call as a job that can stop for a reply and be carried on by any process."""
