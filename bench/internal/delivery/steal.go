package delivery

import (
	"math"

	"github.com/prometheus/procfs"
)

// A hypervisor can give half of the processors' time to other machines. Traffic at 60% then saturates the database without any load.
const mostSteal, mostAttempts = 0.03, 4

// A stealCounter repeats the measurements during which the hypervisor took too much time. It never looks at their results.
type stealCounter struct {
	times func() (stolen, total float64)

	repeated, kept int // attempts above [mostSteal]
}

// withoutSteal returns the first attempt within [mostSteal], or else the least disturbed one.
func withoutSteal[T any](c *stealCounter, measure func() T) (best T) {
	least := math.Inf(1)
	for attempt := range mostAttempts {
		stolenBefore, totalBefore := c.times()
		found := measure()
		stolen, total := c.times()
		if stolen-stolenBefore <= mostSteal*(total-totalBefore) {
			c.repeated += attempt
			return found
		}
		if share := (stolen - stolenBefore) / (total - totalBefore); share < least {
			best, least = found, share
		}
	}
	c.repeated, c.kept = c.repeated+mostAttempts-1, c.kept+1
	return best
}

// processorTimes returns zeros on a system without /proc, so nothing is repeated there.
func processorTimes() (stolen, total float64) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 0
	}
	stat, _ := proc.Stat()
	t := stat.CPUTotal
	return t.Steal, t.User + t.Nice + t.System + t.Idle + t.Iowait + t.IRQ + t.SoftIRQ + t.Steal
}
