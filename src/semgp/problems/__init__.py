"""Problems. Each brings its terminals, its functions and its way of scoring a program."""
