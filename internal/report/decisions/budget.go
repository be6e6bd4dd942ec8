package decisions

import (
	"math"
	"time"
)

// longestRefill bounds how long a replica whose clock is far ahead can empty the budget for.
const longestRefill = 2 * time.Hour

// budget is a token bucket of bytes that holds an hour's worth, and may be overdrawn. etcd keeps
// every write until it is compacted, so what fills its quota is the rate, and not the table's size.
//
// fullAt is stored by the commit that spends the bytes, so all replicas and restarts share one budget.
type budget struct {
	// perHour is 0 for no limit.
	perHour float64
	// fullAt is when all that was spent will have been refilled.
	fullAt time.Time
}

func (b *budget) left() float64 {
	if b.perHour == 0 {
		return math.Inf(1)
	}
	return b.perHour * (1 - max(time.Until(b.fullAt), 0).Hours())
}

func (b *budget) spend(bytes int) {
	if b.perHour > 0 {
		refill := time.Duration(float64(bytes) / b.perHour * float64(time.Hour))
		b.fullAt = time.Now().Add(max(time.Until(b.fullAt), 0) + refill)
	}
}

// adopt takes a stored fullAt, unless more is known to have been spent.
func (b *budget) adopt(fullAt time.Time) {
	if fullAt.After(b.fullAt) {
		b.fullAt = time.Now().Add(min(time.Until(fullAt), longestRefill))
	}
}
