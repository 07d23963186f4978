"""From films to benchmark questions: section 3 of the paper."""
