package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Row is one figure, worded for people, with a cell for each run.
type Row struct {
	Label string
	Cells []string
}

const none = "-"

// Table returns the figures side by side. It leaves out those that no run has.
func (r *Report) Table() (rows []Row) {
	add := func(label string, cell func(*Result) string) {
		row := Row{Label: label}
		for _, run := range r.Runs {
			row.Cells = append(row.Cells, cell(run))
		}
		if slices.ContainsFunc(row.Cells, func(text string) bool { return text != none }) {
			rows = append(rows, row)
		}
	}
	atRefusal := func(label string, cell func(*Refusal) string) {
		add(label, func(run *Result) string {
			if run.FirstRefusal == nil {
				return none
			}
			return cell(run.FirstRefusal)
		})
	}
	add("Requests", func(run *Result) string { return strconv.Itoa(run.Requests) })
	add("Placed", func(run *Result) string { return strconv.Itoa(run.Placed) })
	add("Refused", func(run *Result) string { return strconv.Itoa(run.Refused) })
	for _, filter := range r.refusingFilters() {
		add("  by "+filter, func(run *Result) string { return strconv.Itoa(run.RefusedBy[filter]) })
	}
	add("Refused vCPUs", func(run *Result) string { return fmt.Sprint(run.RefusedVCPUs) })
	add("Refused RAM, GiB", func(run *Result) string { return fmt.Sprintf("%.0f", float64(run.RefusedMemoryMB)/1024) })
	atRefusal("First refusal", func(first *Refusal) string { return clock(first.At) })
	atRefusal("  CPU in use", func(first *Refusal) string { return percent(&first.CPU) })
	atRefusal("  RAM in use", func(first *Refusal) string { return percent(&first.Memory) })
	atRefusal("  Pools in use", func(first *Refusal) string { return percent(first.Pools) })
	add("vCPUs placed, peak", func(run *Result) string { return fmt.Sprint(run.PeakVCPUs) })
	add("RAM placed, peak GiB", func(run *Result) string { return fmt.Sprintf("%.0f", float64(run.PeakMemoryMB)/1024) })
	add("Hosts in use, mean", func(run *Result) string { return fmt.Sprintf("%.1f", run.MeanHostsInUse) })
	add("Hosts in use, peak", func(run *Result) string { return strconv.Itoa(run.PeakHostsInUse) })
	add("Stranded vCPUs, mean", func(run *Result) string { return fmt.Sprintf("%.0f", run.MeanStrandedVCPUs) })
	add("Stranded RAM, mean GiB", func(run *Result) string { return fmt.Sprintf("%.0f", run.MeanStrandedMemoryMB/1024) })
	add("Beside their volume", func(run *Result) string {
		if run.WithVolumes == 0 {
			return none
		}
		return fmt.Sprintf("%d of %d", run.Local, run.WithVolumes)
	})
	return rows
}

func (r *Report) refusingFilters() []string {
	all := map[string]int{}
	for _, run := range r.Runs {
		maps.Copy(all, run.RefusedBy)
	}
	return slices.Sorted(maps.Keys(all))
}

func percent(share *float64) string {
	if share == nil {
		return none
	}
	return fmt.Sprintf("%.1f%%", *share*100)
}

// clock words a time of the trace, such as "2d 03:25:00".
func clock(seconds int64) string {
	return fmt.Sprintf("%dd %s", seconds/(24*3600), time.Unix(seconds, 0).UTC().Format(time.TimeOnly))
}
