"""The study types. Each subclasses `runner.StudyType`, and is listed in `api.STUDY_TYPES`."""
