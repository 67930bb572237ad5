"""The work of each public function, from its files to its report."""
