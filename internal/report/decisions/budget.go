package decisions

import (
	"math"
	"time"
)

// budget is a token bucket of bytes that holds an hour's worth, and may be overdrawn. etcd keeps
// every write until it is compacted, so what fills its quota is the rate, and not the table's size.
type budget struct {
	// perHour is 0 for no limit.
	perHour float64
	spent   float64
	at      time.Time
}

func (b *budget) left() float64 {
	if b.perHour == 0 {
		return math.Inf(1)
	}
	b.spend(0)
	return b.perHour - b.spent
}

func (b *budget) spend(bytes int) {
	now := time.Now()
	b.spent, b.at = max(b.spent-now.Sub(b.at).Hours()*b.perHour, 0)+float64(bytes), now
}
