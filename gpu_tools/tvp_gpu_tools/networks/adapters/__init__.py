"""What is particular to each supported depth model and detector. The half that needs torch is in `worker`."""
