"""What pixels mean: band identity, units, fill, masks, sites and samples."""
