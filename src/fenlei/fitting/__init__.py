"""From a job to a calibrated model."""
