package simulate

import (
	_ "embed" // For the template.
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
)

// MaxPolicies is how many runs a report has colours for.
const MaxPolicies = 8

//go:embed report.html
var reportHTML string

// WriteHTML writes the report as one page, which has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("report").Parse(reportHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Report
		Plots []plot
	}{r, r.plots()})
}

// The area that a plot's lines are drawn in, as report.html has it.
const plotWidth, plotHeight = 440, 180

type plot struct {
	Title string
	X, Y  []tick
	// Lines has SVG points for each run.
	Lines []string
}

type tick struct {
	At    int
	Label string
}

// curve picks one figure out of a sample; NaN if it has none.
type curve func(*Sample) float64

func (r *Report) plots() (plots []plot) {
	add := func(title string, value curve) {
		if p, drawn := r.plot(title, value); drawn {
			plots = append(plots, p)
		}
	}
	add("Refused vCPUs so far", func(s *Sample) float64 { return float64(s.RefusedVCPUs) })
	add("Hosts in use", func(s *Sample) float64 { return float64(s.HostsInUse) })
	add("CPU in use, %", func(s *Sample) float64 { return 100 * s.CPU })
	add("RAM in use, %", func(s *Sample) float64 { return 100 * s.Memory })
	add("Stranded vCPUs", func(s *Sample) float64 { return s.StrandedVCPUs })
	add("Stranded RAM, GiB", func(s *Sample) float64 { return s.StrandedMemoryMB / 1024 })
	add("Local pools in use, %", func(s *Sample) float64 {
		if s.Pools == nil {
			return math.NaN()
		}
		return 100 * *s.Pools
	})
	add("Placed beside their volume so far, %", func(s *Sample) float64 {
		return 100 * float64(s.Local) / float64(s.WithVolumes)
	})
	return plots
}

// plot also reports whether there is anything to draw.
func (r *Report) plot(title string, value curve) (plot, bool) {
	top := math.Inf(-1)
	for _, run := range r.Runs {
		for i := range run.Timeline {
			if v := value(&run.Timeline[i]); v > top {
				top = v
			}
		}
	}
	if top < 0 {
		return plot{}, false
	}
	times := r.Runs[0].Timeline
	first := times[0].At
	hours := func(s *Sample) float64 { return float64(s.At-first) / 3600 }
	x, y := newAxis(max(hours(&times[len(times)-1]), 0.01), plotWidth), newAxis(max(top, 1), plotHeight)
	p := plot{Title: title, X: x.ticks(), Y: y.ticks()}
	for _, run := range r.Runs {
		var points strings.Builder
		for i := range run.Timeline {
			if s := &run.Timeline[i]; !math.IsNaN(value(s)) {
				fmt.Fprintf(&points, "%.1f,%.1f ", x.place(hours(s)), -y.place(value(s)))
			}
		}
		p.Lines = append(p.Lines, points.String())
	}
	return p, true
}

// axis runs from 0 to a round number, in at most six steps.
type axis struct{ step, steps, length float64 }

func newAxis(top, length float64) axis {
	step := math.Pow(10, math.Floor(math.Log10(top/6)))
	for _, factor := range [...]float64{2, 2.5, 2} { // 1, 2, 5, 10
		if top/step > 6 {
			step *= factor
		}
	}
	return axis{step, math.Ceil(top / step), length}
}

func (a axis) place(value float64) float64 { return value / (a.step * a.steps) * a.length }

func (a axis) ticks() (ticks []tick) {
	for i := range int(a.steps) + 1 {
		value := float64(i) * a.step
		ticks = append(ticks, tick{int(math.Round(a.place(value))), strconv.FormatFloat(value, 'g', 7, 64)})
	}
	return ticks
}
