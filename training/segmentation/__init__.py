"""The find graph: the U-Net that outlines nodules and triages views. All recipes share it."""
