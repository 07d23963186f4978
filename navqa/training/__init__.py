"""Fine-tuning the reasoner (paper 5.1)."""
