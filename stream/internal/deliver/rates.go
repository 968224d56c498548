package deliver

// Rates returns the rows a second that are being written now, by the ids of their batches.
func (p *Dispatcher) Rates() map[string]int {
	p.tasks.mu.Lock()
	defer p.tasks.mu.Unlock()
	rates := map[string]int{}
	for _, t := range p.tasks.byKey {
		if t.journal != nil {
			rates[t.batch] += t.job.Progress().RowsPerSecond
		}
	}
	return rates
}
