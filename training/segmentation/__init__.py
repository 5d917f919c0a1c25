"""Trains the `find` graph: the U-Net that segments nodules and triages views. All recipes share it."""
