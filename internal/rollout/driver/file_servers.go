package driver

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// movedServer is a row of the table rollout-servers, under store.FormatVersion: a server that is not on the host
// where the file lists it. It lapses when the file's host changes, so an operator's edit has the last word.
type movedServer struct {
	Server string `json:"server"`
	File   string `json:"file"`
	Now    string `json:"now"`
}

// fileServers is the servers that an inventory file lists, and where rollouts have moved them.
type fileServers struct {
	file    *inventory.Inventory
	hosts   map[string]*hoststate.Host
	records *store.Records[movedServer]
	// listedOn, sized and attached are by the server's id.
	listedOn map[string]string
	sized    map[string]*inventory.Server
	attached map[string][]*hoststate.Volume
}

func newFileServers(file *inventory.Inventory, hosts map[string]*hoststate.Host, tables store.Tables) *fileServers {
	f := &fileServers{
		file: file, hosts: hosts, records: store.NewRecords[movedServer](tables, "rollout-servers"),
		listedOn: map[string]string{}, sized: map[string]*inventory.Server{}, attached: map[string][]*hoststate.Volume{},
	}
	for name, h := range hosts {
		for _, id := range h.Instances {
			f.listedOn[id] = name
		}
	}
	for i := range file.Servers {
		f.sized[file.Servers[i].ID] = &file.Servers[i]
	}
	for i := range file.Volumes {
		for _, id := range file.Volumes[i].AttachedTo {
			f.attached[id] = append(f.attached[id], &file.Volumes[i])
		}
	}
	return f
}

func (f *fileServers) holds(row movedServer) bool {
	return f.sized[row.Server] != nil && f.listedOn[row.Server] == row.File && f.hosts[row.Now] != nil
}

// moved reads the hosts of the servers that have been moved, by id.
func (f *fileServers) moved(ctx context.Context) (map[string]string, error) {
	hostOf := map[string]string{}
	if len(f.sized) == 0 {
		return hostOf, nil
	}
	return hostOf, f.records.Update(ctx, func(tx *store.Tx[movedServer]) error {
		clear(hostOf)
		for _, row := range tx.List("") {
			if f.holds(row) {
				hostOf[row.Server] = row.Now
			} else if listed := f.listedOn[row.Server]; listed != "" && listed != row.File {
				tx.Delete(row.Server)
			}
		}
		return nil
	})
}

// hostOf reads where a server that the file lists is now.
func (f *fileServers) hostOf(ctx context.Context, id string) (host string, _ error) {
	if f.sized[id] == nil {
		return f.listedOn[id], nil
	}
	err := f.records.Update(ctx, func(tx *store.Tx[movedServer]) error {
		host = f.listedOn[id]
		if row, found := tx.Get(id); found && f.holds(row) {
			host = row.Now
		}
		return nil
	})
	return host, err
}

func (f *fileServers) store(ctx context.Context, id, host string) error {
	return f.records.Update(ctx, func(tx *store.Tx[movedServer]) error {
		if host == f.listedOn[id] {
			tx.Delete(id)
		} else {
			tx.Put(id, movedServer{Server: id, File: f.listedOn[id], Now: host})
		}
		return nil
	})
}

// apply returns those of the file's hosts that some moves change, as they are after those.
func (f *fileServers) apply(moved map[string]string) map[string]*hoststate.Host {
	changed := map[string]*hoststate.Host{}
	edit := func(name string) *hoststate.Host {
		if changed[name] == nil {
			changed[name] = new(f.hosts[name].Export().Host)
		}
		return changed[name]
	}
	for _, id := range slices.Sorted(maps.Keys(moved)) {
		from, to := edit(f.listedOn[id]), edit(moved[id])
		from.Instances = slices.DeleteFunc(from.Instances, func(other string) bool { return other == id })
		to.Instances = append(to.Instances, id)
		size := f.sized[id].Request.Size()
		from.Sizes, to.Sizes = from.Sizes.With(size, -1), to.Sizes.With(size, 1)
		for class, amount := range scheduler.Resources(&f.sized[id].Request) {
			addUse(from, class, -amount)
			addUse(to, class, amount)
		}
	}
	return changed
}

// addUse stops at 0, in case the file's `used` does not count all of a server.
func addUse(h *hoststate.Host, class string, amount int64) {
	standard := map[string]*hoststate.Resource{
		hoststate.ClassVCPU: &h.VCPUs, hoststate.ClassMemoryMB: &h.MemoryMB, hoststate.ClassDiskGB: &h.DiskGB,
	}
	if r := standard[class]; r != nil {
		r.Used = max(r.Used+amount, 0)
	} else if r, has := h.Resources[class]; has {
		r.Used = max(r.Used+amount, 0)
		h.Resources[class] = r
	}
}

// describe returns a server that the file lists.
func (f *fileServers) describe(ctx context.Context, id, host string) rollout.Server {
	server := rollout.Server{Ref: rollout.Ref{ID: id}, Host: host}
	if sized := f.sized[id]; sized == nil {
		server.Stuck = "the inventory file lists it there, and does not give its size"
	} else if server.Name, server.Project, server.Request = sized.Name, sized.Request.ProjectID, sized.Request; needsHardware(sized) {
		server.Stuck = "the inventory file does not say which CPUs, pages or devices it has"
	}
	server.PinnedZone = new(server.Request.AvailabilityZone)
	f.addVolumes(ctx, &server, server.Request.Hints[hoststate.HintVolume])
	if req := &server.Request; req.BootFromVolume && req.Image.ID == "" { // As on a live cloud, its volume tells of its image.
		if at := slices.IndexFunc(f.attached[id], func(v *hoststate.Volume) bool { return v.ImageProperties != nil }); at >= 0 {
			req.Image.Properties = f.attached[id][at].ImageProperties
		}
	}
	return server
}

func needsHardware(s *inventory.Server) bool { return len(novaonly.Needs(&s.Request)) > 0 }

// addVolumes gives a server the file's volumes that have some ids, and those that are attached to it.
func (f *fileServers) addVolumes(ctx context.Context, server *rollout.Server, ids []string) {
	volumes := slices.Clone(f.attached[server.ID])
	for _, id := range ids {
		if volume, err := f.file.Volume(ctx, id); err == nil && !slices.Contains(volumes, volume) {
			volumes = append(volumes, volume)
		}
	}
	for _, volume := range volumes {
		server.Volumes = append(server.Volumes, *volume)
	}
}
