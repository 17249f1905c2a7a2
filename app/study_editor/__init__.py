"""The page on which a study is edited."""
