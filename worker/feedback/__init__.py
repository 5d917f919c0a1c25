"""What readers and pathologists say, put to use: training data, and figures of how the model fares."""
