"""From a model's scores to named, filtered and ranked classes; shared by all classifiers."""
