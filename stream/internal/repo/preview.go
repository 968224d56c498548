package repo

import "context"

// Preview returns how many rows a search would amend, and changes nothing. It takes the commit lock.
func (r *Repo) Preview(ctx context.Context, s Search) (rows int, _ error) {
	candidates, err := r.candidates(&s)
	if err != nil {
		return 0, err
	}
	if s.found, _, err = r.readFiles(ctx, &s, candidates); err != nil {
		return 0, err
	}
	tx := r.Begin()
	defer tx.End()
	return tx.Queue(&s)
}
