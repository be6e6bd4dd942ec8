package driver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/texts"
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
	file  *inventory.Inventory
	hosts map[string]*hoststate.Host
	// listedOn, sized and attached are by the server's id.
	listedOn map[string]string
	sized    map[string]*inventory.Server
	attached map[string][]*hoststate.Volume

	mirror *store.Mirror
	// mu guards the rest, which is the copy of the table.
	mu sync.Mutex
	// movedTo has the host of each server that has been moved, and arrived lists those servers by host, in id order.
	movedTo map[string]string
	arrived map[string][]string
	// lapsed holds the keys of the rows that are to be deleted.
	lapsed map[string]bool
	// loads counts the moves that were learnt from the store, and not made by this process.
	loads int
}

func newFileServers(file *inventory.Inventory, hosts map[string]*hoststate.Host, tables store.Tables) *fileServers {
	f := &fileServers{
		file: file, hosts: hosts,
		listedOn: map[string]string{}, sized: map[string]*inventory.Server{}, attached: map[string][]*hoststate.Volume{},
		movedTo: map[string]string{}, arrived: map[string][]string{}, lapsed: map[string]bool{},
	}
	f.mirror = store.NewMirror(tables, "rollout-servers", f.keys)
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

func (f *fileServers) keys(yield func(string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(f.movedTo)), maps.Keys(f.lapsed)))(yield)
}

func (f *fileServers) load(changes []store.Change) error {
	rows, err := store.Decode[movedServer](changes)
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, row := range rows {
		if f.apply(id, row) {
			f.loads++
		}
	}
	return err
}

// apply needs the lock. It takes a row, or nil for none, and reports whether that has moved the server.
func (f *fileServers) apply(id string, row *movedServer) bool {
	from, to := f.movedTo[id], ""
	delete(f.lapsed, id)
	switch listed := f.listedOn[id]; {
	case row == nil || listed == "":
	case listed != row.File:
		f.lapsed[id] = true
	case f.sized[id] != nil && f.hosts[row.Now] != nil:
		to = row.Now
	}
	if from != "" {
		delete(f.movedTo, id)
		f.arrived[from] = slices.DeleteFunc(f.arrived[from], func(other string) bool { return other == id })
	}
	if to != "" {
		f.movedTo[id], f.arrived[to] = to, texts.Set(append(f.arrived[to], id))
	}
	return from != to
}

// write brings the copy up to date, stores some rows, and deletes those that have lapsed.
func (f *fileServers) write(ctx context.Context, rows map[string]*movedServer) error {
	if len(f.sized) == 0 {
		return nil
	}
	return f.mirror.Update(ctx, f.load, func() (*store.Write, error) {
		all := map[string]*movedServer{}
		f.mu.Lock()
		for id := range f.lapsed {
			all[id] = nil
		}
		f.mu.Unlock()
		maps.Copy(all, rows)
		changes, err := store.Encode(all)
		return &store.Write{Changes: changes, Done: func(err error) {
			if err != nil {
				return
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			for id, row := range all {
				f.apply(id, row)
			}
		}}, err
	})
}

// refresh brings the copy up to date.
func (f *fileServers) refresh(ctx context.Context) error { return f.write(ctx, nil) }

func (f *fileServers) move(ctx context.Context, id, host string) error {
	row := &movedServer{Server: id, File: f.listedOn[id], Now: host}
	if host == row.File {
		row = nil
	}
	return f.write(ctx, map[string]*movedServer{id: row})
}

func (f *fileServers) loaded() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.loads
}

// hostOf is where a server that the file lists is now.
func (f *fileServers) hostOf(id string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.movedTo[id], f.listedOn[id])
}

// host returns one of the file's hosts as it is after the moves.
func (f *fileServers) host(name string) hoststate.Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	inFile := f.hosts[name]
	hasLeft := func(id string) bool { return f.movedTo[id] != "" && f.listedOn[id] == name }
	if len(f.arrived[name]) == 0 && !slices.ContainsFunc(inFile.Instances, hasLeft) {
		return *inFile
	}
	h := inFile.Export().Host
	h.Instances = append(slices.DeleteFunc(h.Instances, hasLeft), f.arrived[name]...)
	for _, id := range inFile.Instances {
		if hasLeft(id) {
			f.count(&h, id, -1)
		}
	}
	for _, id := range f.arrived[name] {
		f.count(&h, id, 1)
	}
	return h
}

func (f *fileServers) count(h *hoststate.Host, id string, sign int64) {
	req := &f.sized[id].Request
	h.Sizes = h.Sizes.With(req.Size(), sign)
	for class, amount := range scheduler.Resources(req) {
		addUse(h, class, sign*amount)
	}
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
func (f *fileServers) describe(ctx context.Context, id string) rollout.Server {
	server := rollout.Server{Ref: rollout.Ref{ID: id}, Host: f.hostOf(id)}
	if sized := f.sized[id]; sized == nil {
		server.Stuck = "the inventory file lists it there, and does not give its size"
	} else {
		server.Name, server.Project, server.Request = sized.Name, sized.Request.ProjectID, sized.Request
		if len(novaonly.Needs(&sized.Request)) > 0 {
			server.Stuck = "the inventory file does not say which CPUs, pages or devices it has"
		}
	}
	server.PinnedZone = new(server.Request.AvailabilityZone)
	f.addVolumes(ctx, &server, server.Request.Hints[hoststate.HintVolume])
	// As on a live cloud, a boot volume tells of its image.
	at := slices.IndexFunc(f.attached[id], func(v *hoststate.Volume) bool { return v.ImageProperties != nil })
	if req := &server.Request; req.BootFromVolume && req.Image.ID == "" && at >= 0 {
		req.Image.Properties = f.attached[id][at].ImageProperties
	}
	return server
}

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
