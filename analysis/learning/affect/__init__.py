"""Models that predict a bodily or annotated signal from game and face frames."""
