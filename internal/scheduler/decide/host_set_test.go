package decide

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

func TestAHostSetFollowsItsNamesAndTheSnapshot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set HostSet
		members := map[string]bool{}
		editor := hoststate.NewEditor(&hoststate.Cloud{}, hoststate.Settings{})
		for range 40 {
			name := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "name")
			switch rapid.IntRange(0, 5).Draw(t, "event") {
			case 0:
				set.Add(name)
				members[name] = true
			case 1:
				set.Remove(name)
				delete(members, name)
			case 2:
				editor.Put(hoststate.HostUpdate{Host: hoststate.Host{Name: name}})
			case 3:
				editor.Remove(name)
			case 4:
				editor = hoststate.NewEditor(editor.Export(), hoststate.Settings{})
			default:
				editor = editor.Clone()
			}
			var left hoststate.Set
			left.CopyFrom(editor.All())
			set.subtractFrom(&left, &editor.Snapshot)
			for h := range editor.Hosts() {
				require.Equal(t, !members[h.Name], left.Has(h.Index), h.Name)
				require.Equal(t, !members[h.Name], (&Request{IgnoreSets: []*HostSet{&set}}).Allows(h.Name), h.Name)
			}
			require.Equal(t, len(members), set.Len())
		}
	})
}
