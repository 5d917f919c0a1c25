"""What the sonographer recorded on the screen: calipers and text."""
