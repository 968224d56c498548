package repo

// For returns the same repo as one sender may see it: [Repo.Get] and [Repo.Latest] find only that sender's batches.
// Everything else still reads them all, as cool-downs and quotas must. An empty sender lifts the limit.
func (r *Repo) For(sender string) *Repo {
	other := *r
	other.sender = sender
	return &other
}

// Sender returns the sender that the repo is limited to, or "".
func (r *Repo) Sender() string { return r.sender }

// Shows reports whether the repo's user may know of a batch. A history import is no sender's list, whoever it names.
func (r *Repo) Shows(sender string, history bool) bool {
	return r.sender == "" || sender == r.sender && !history
}
