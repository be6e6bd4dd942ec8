package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// tasks is what emptying a machine takes. A plan and a drain both get it from [chooser.triage].
type tasks struct {
	// servers and volumes are to be moved.
	servers []Server
	volumes []Volume
	// down lists the servers that must not run during the outage.
	down []Server
	left []Left
	// obstacles each stop the machine.
	obstacles []Remark
	// stuck says that something which is to move cannot.
	stuck bool
}

// running lists those of down that are, or soon may be.
func (t *tasks) running() []Server {
	return slices.DeleteFunc(slices.Clone(t.down), func(s Server) bool { return !s.Running && s.Busy == "" })
}

// setback is why a move that seemed possible could not be made.
type setback struct {
	why string
	// forceHelps says that the server could move with Force.
	forceHelps bool
}

// contents is what is on a machine. It has only the volumes with no healthy copy elsewhere.
type contents struct {
	servers []Server
	volumes []Volume
}

func serversOn(ctx context.Context, cloud Reader, machine []string) (servers []Server, _ error) {
	for _, host := range machine {
		found, err := cloud.Servers(ctx, host)
		if err != nil {
			return nil, err
		}
		servers = append(servers, found...)
	}
	return servers, nil
}

// soleCopies returns the volumes that have no healthy copy off a machine.
func (c chooser) soleCopies(ctx context.Context, machine []string) (sole []Volume, _ error) {
	seen := map[string]bool{}
	for _, host := range machine {
		volumes, err := c.cloud.Volumes(ctx, host)
		if err == nil {
			err = c.scheduler.View(func(s *hoststate.Snapshot) {
				healthy := func(host string) bool { return s.Host(host).Up && !slices.Contains(c.closed, host) }
				for _, v := range volumes {
					if !seen[v.ID] && onlyOn(s, &v, machine, healthy) {
						seen[v.ID], sole = true, append(sole, v)
					}
				}
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return sole, nil
}

// triage applies the operator's choices to what is on a machine. setbacks is by id.
func (c chooser) triage(ctx context.Context, on contents, setbacks map[string]setback) (*tasks, error) {
	t := &tasks{}
	for i := range on.volumes {
		users, err := c.usersOf(ctx, &on.volumes[i], on.servers)
		if err != nil {
			return nil, err
		}
		c.triageVolume(t, &on.volumes[i], users, setbacks[on.volumes[i].ID].why)
	}
	for i := range on.servers {
		c.triageServer(t, &on.servers[i], setbacks[on.servers[i].ID])
	}
	return t, nil
}

// usersOf returns the servers that use a volume, wherever they are.
func (c chooser) usersOf(ctx context.Context, v *Volume, known []Server) (users []Server, _ error) {
	for _, id := range v.AttachedTo {
		if at := slices.IndexFunc(known, func(s Server) bool { return s.ID == id }); at >= 0 {
			users = append(users, known[at])
			continue
		}
		user, err := c.cloud.Server(ctx, id)
		if errors.Is(err, hoststate.ErrNotFound) {
			user = Server{Ref: Ref{ID: id}, Unstoppable: "the cloud has no such server"}
		} else if err != nil {
			return nil, err
		}
		users = append(users, user)
	}
	return users, nil
}

// whyNotMigrate says why a volume cannot be migrated, or is empty.
func whyNotMigrate(v *Volume, users []Server) string {
	switch {
	case v.Stuck != "":
		return v.Stuck
	case len(users) > 1:
		return "several servers use it"
	case len(users) == 1 && users[0].Cold != "":
		return fmt.Sprintf("its server is %s, and Nova swaps a volume only for an active or paused one", users[0].Cold)
	}
	return ""
}

// soleCopySituation words what is at stake, and names the field of the request that chooses what to do about it.
func soleCopySituation(v *Volume, users []string) (situation, field string) {
	if len(users) == 0 {
		return fmt.Sprintf("has the only copy of volume %s, which is detached", v.ref()), "detached"
	}
	return fmt.Sprintf("has the only copy of volume %s, which %s uses", v.ref(), strings.Join(users, ", ")), "sole_copy"
}

func (c chooser) triageVolume(t *tasks, v *Volume, users []Server, setback string) {
	var names []string
	var unstoppable string
	for i := range users {
		if names = append(names, users[i].String()); users[i].Unstoppable != "" {
			unstoppable = fmt.Sprintf("%s cannot be stopped: %s", users[i].Ref, users[i].Unstoppable)
		}
	}
	situation, field := soleCopySituation(v, names)
	stuck := cmp.Or(whyNotMigrate(v, users), setback)
	choice := c.spec.forVolume(v.ID, v.AttachedTo)
	t.stuck = t.stuck || choice == Migrate && stuck != ""
	switch {
	case choice == Migrate && stuck == "":
		t.volumes = append(t.volumes, *v)
		return
	case choice == AcceptOutage, choice == Shutdown && unstoppable == "":
		t.left = append(t.left, Left{Ref: v.ref(), Kind: "volume", Choice: choice, Why: situation})
		for i := range users {
			if choice == Shutdown {
				t.shutDown(&users[i], fmt.Sprintf("%s uses volume %s", users[i].Ref, v.ref()))
			}
		}
		return
	case choice == Shutdown:
		situation += ", and " + unstoppable
	case stuck != "" && c.migrates:
		situation += ", and it cannot be migrated: " + stuck
	}
	t.obstruct(v.ID, situation, field, map[Choice]bool{
		Migrate: c.migrates && stuck == "", Shutdown: c.stops && len(users) > 0 && unstoppable == "",
	})
}

func (c chooser) triageServer(t *tasks, s *Server, setback setback) {
	why := cmp.Or(s.Stuck, setback.why)
	situation := fmt.Sprintf("%s cannot move: %s", s.Ref, why)
	choice := c.spec.forServer(s.ID)
	if t.stuck = t.stuck || why != ""; why == "" && c.spec.Choices[s.ID].leaves() {
		situation = fmt.Sprintf("%s is named in choices", s.Ref)
	}
	switch {
	case t.isDown(s.ID): // Moving it would not keep it running.
	case why == "" && !c.spec.Choices[s.ID].leaves():
		t.servers = append(t.servers, *s)
	case choice == AcceptOutage:
		t.left = append(t.left, Left{Ref: s.Ref, Kind: "server", Choice: choice, Why: situation})
	case choice == Shutdown && s.Unstoppable == "":
		t.shutDown(s, situation)
	default:
		if choice == Shutdown {
			situation += ", and it cannot be stopped: " + s.Unstoppable
		}
		t.obstruct(s.ID, situation, "unmovable",
			map[Choice]bool{Force: setback.forceHelps, Shutdown: c.stops && s.Unstoppable == ""})
	}
}

func (t *tasks) isDown(id string) bool {
	return slices.ContainsFunc(t.down, func(s Server) bool { return s.ID == id })
}

func (t *tasks) shutDown(s *Server, why string) {
	if !t.isDown(s.ID) {
		t.down, t.left = append(t.down, *s), append(t.left, Left{Ref: s.Ref, Kind: "server", Choice: Shutdown, Why: why})
	}
}

// obstruct adds an obstacle, with the choices that would get past it, the gentlest first.
func (t *tasks) obstruct(id, situation, field string, possible map[Choice]bool) {
	remedies := slices.DeleteFunc([]Choice{Migrate, Force, Shutdown}, func(c Choice) bool { return !possible[c] })
	remedies = append(remedies, AcceptOutage)
	message := situation + "; " + howToGoOn(field, remedies...)
	t.obstacles = append(t.obstacles, Remark{ID: id, Remedies: remedies, Message: message})
}

// howToGoOn tells an operator where in the request to put one of the remedies.
func howToGoOn(field string, remedies ...Choice) string {
	return fmt.Sprintf("to go on, set %s, or its entry in choices, to %s", field, texts.Series(remedies, "or"))
}
