"""Labels, summaries and tables, made from the signals of sessions and studies."""
