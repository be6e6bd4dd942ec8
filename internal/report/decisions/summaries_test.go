package decisions

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
)

func TestRefusalsAreGroupedByCause(t *testing.T) {
	log := inMemory(100)
	for n := range 7 {
		o := refused(n, "RamFilter")
		o.Request.ProjectID, o.Request.Count = fmt.Sprint("p", n%2), 2
		log.Add(o)
	}
	for n, volume := range []string{"7c9e", `"other"`} {
		o := placed(10 + n)
		o.Decision, o.Err = nil, scheduler.Errorf(scheduler.BadRequest, "volume %s does not exist", volume)
		log.Add(o)
	}
	dry := refused(20, "CoreFilter")
	dry.Request.DryRun = true
	log.Add(dry)
	log.Add(placed(21))

	sum := log.Read(t.Context()).Refusals(Query{})
	require.Len(t, sum.Causes, 2)
	ram, volume := sum.Causes[0], sum.Causes[1]
	assert.Equal(t, []any{9, "RamFilter", 7, 14}, []any{sum.Total, ram.Cause, ram.Count, ram.Servers})
	assert.Equal(t, []Tally{{"p0", 4}, {"p1", 3}}, ram.Projects)
	assert.Equal(t, []any{maxExamples, "vm6"}, []any{len(ram.Latest), ram.Latest[0].ServerID})
	assert.Equal(t, []any{"volume … does not exist", 2}, []any{volume.Cause, volume.Count})
	assert.Len(t, find(log, Query{Cause: volume.Cause}), 2)
}

// shadowed is a dry run that chose node0 among 200 hosts, of which the odd ones are full.
func shadowed(n int, novaHost string) scheduler.Outcome {
	o := placed(2 * n)
	o.Request.DryRun, o.Request.Labels = true, map[string]string{scheduler.LabelNovaChoice: novaHost}
	o.Decision.Placements[0].Weight, o.Decision.Filters[0].In = 3, 200
	for i := 0; i < 200; i += 2 {
		weights := map[string]float64{"RAMWeigher": 1, "CPUWeigher": 1 - float64(i/4)/100, "DiskWeigher": 1}
		o.Decision.Hosts = append(o.Decision.Hosts, scheduler.Verdict{
			Name: fmt.Sprint("node", i), Passed: true, Weight: new(2 + weights["CPUWeigher"]), Weights: weights,
		})
	}
	for i := 1; i < 200; i += 2 {
		o.Decision.Hosts = append(o.Decision.Hosts,
			scheduler.Verdict{Name: fmt.Sprint("node", i), RejectedBy: "RamFilter", Reason: "is full"})
	}
	return o
}

func TestShadowModeSaysWhyBerthDiffers(t *testing.T) {
	log := inMemory(100)
	for n, host := range []string{"node0", "node2", "node198", "node199", "gone", ""} {
		log.Add(shadowed(n, host))
		log.Add(shadowed(n, host)) // As by another replica.
	}
	for n, host := range []string{"", "node1"} {
		o := refused(100+n, "RamFilter")
		o.Request.DryRun, o.Request.Labels = true, map[string]string{scheduler.LabelNovaChoice: host}
		log.Add(o)
	}
	unread := shadowed(60, "")
	unread.Request.Labels[scheduler.LabelNovaChoiceError] = "Placement is down"
	log.Add(unread)

	view := log.Read(t.Context())
	sum := view.Shadow(Query{}, 4)
	assert.Equal(t, map[string]int{"same": 2, "tie": 1, "different": 4, "refused": 1, "failed": 1}, sum.Outcomes)
	require.NotEmpty(t, sum.NextMarker)
	rest := view.Shadow(Query{Before: sum.Servers[3].Sequence}, 4)
	assert.Equal(t, []any{9, ""}, []any{rest.Compared, rest.NextMarker})
	var whys []string
	for _, d := range append(sum.Servers, rest.Servers...) {
		whys = append(whys, d.Cause+": "+d.Why)
	}
	assert.Equal(t, []string{
		"unavailable: Nova's choice could not be read: Placement is down",
		"no_valid_host: node1 is full",
		"nova_refused: Nova found no host, and Berth did",
		"unknown_host: Berth has not judged gone, which its host state may lack",
		"RamFilter: RamFilter rejects node199, which is full",
		"CPUWeigher: node0 weighs 3.000, and node198 2.510; CPUWeigher gives it the largest lead, 0.490",
	}, whys)
	assert.Len(t, view.Shadow(Query{Cause: "RamFilter"}, 4).Servers, 1)
	assert.Equal(t, 100, view.Find(Query{ID: "vm4"}, 1)[0].VerdictOn("node198").Rank)
	assert.Zero(t, view.Refusals(Query{}).Total, "Nova's choice stood")
}

func TestATenantReadsOnlyWhatItMay(t *testing.T) {
	log := inMemory(100)
	reasons := func(project, id string) (all []string) {
		for _, refusal := range log.Read(t.Context()).OwnRefusals(Query{ProjectID: project, ID: id}, 10) {
			all = append(all, refusal.Reason)
		}
		return all
	}
	log.Add(refused(0, "RamFilter"))
	assert.Equal(t, []string{"the nearest host is full"}, reasons("demo", "vm0"))
	assert.Empty(t, reasons("other", "vm0"))

	boot := refused(1, "RamFilter")
	boot.Request.InstanceIDs = nil
	log.Add(boot)
	assert.Empty(t, reasons("demo", "req-1"), "the flavor may be another project's")
	boot.Err = scheduler.Errorf(scheduler.BadRequest, "Flavor secret could not be found.")
	log.Fail(boot)
	assert.Equal(t, []string{"Flavor secret could not be found."}, reasons("demo", "req-1"))

	failed := placed(2)
	failed.Request.InstanceIDs = []string{"vm2"}
	log.Add(failed)
	assert.Empty(t, reasons("demo", "vm2"))
	failed.Err = &scheduler.Error{Code: scheduler.Unavailable, Message: "node0 does not answer"}
	log.Fail(failed)
	require.Len(t, reasons("demo", "vm2"), 1)
	assert.NotContains(t, reasons("demo", "vm2")[0], "node0")
}
