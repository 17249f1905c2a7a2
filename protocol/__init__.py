"""The study as pure rules: study file, forms, stage order and scoring. No Qt, no devices."""
