package boot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// The labels by which a claim stands for a server. They are stored.
const (
	LabelName        = "server.name"
	LabelFlavor      = "server.flavor"
	LabelImage       = "server.image"
	labelReservation = "server.reservation"
	// labelVolumes lists the attached volumes; a claim's own list has hinted ones too.
	labelVolumes = "server.volumes"
	// labelCount marks the servers of a multi-create, whose names are numbered.
	labelCount = "server.count"
)

// Claims is what a [Ledger] needs of a [scheduler.Scheduler].
type Claims interface {
	Scheduler
	Claim(ctx context.Context, instanceID string) (scheduler.Claim, error)
	Claims(ctx context.Context, marker string, limit int, keep func(*scheduler.Claim) bool) ([]scheduler.Claim, error)
}

// Ledger shows the claims ledger as servers, for an inventory: a boot makes a claim, and starts nothing.
type Ledger struct {
	Scheduler   Claims
	Catalog     hoststate.Catalog
	DefaultZone string
}

// Server is a claim, seen as a server.
type Server struct {
	ID, Name, Host    string
	ProjectID         string
	FlavorID, ImageID string
	ReservationID     string
	Volumes           []string
	CreatedAt         time.Time
}

// Boot claims room for the servers, all or none, and returns the first.
func (l *Ledger) Boot(ctx context.Context, req *Request, projectID string) (Created, error) {
	if err := req.checkFields(); err != nil {
		return Created{}, err
	}
	spec, err := translate(ctx, anyImage{l.Catalog}, req, projectID)
	if err != nil {
		return Created{}, err
	}
	if spec.Count > scheduler.MaxInstances {
		return Created{}, invalidf("Invalid input for field/attribute server.max_count: must be at most %d.",
			scheduler.MaxInstances)
	}
	if err := chooseHost(req, spec); err != nil {
		return Created{}, err
	}
	spec.AvailabilityZone = cmp.Or(spec.AvailabilityZone, l.DefaultZone)
	created := Created{ReservationID: "r-" + uuid.NewString()[:8]}
	spec.Labels = map[string]string{
		LabelName: req.Name, LabelFlavor: spec.Flavor.ID, LabelImage: req.ImageID,
		labelReservation: created.ReservationID,
	}
	for _, volume := range spec.Volumes {
		spec.Labels[labelVolumes] = strings.TrimSpace(spec.Labels[labelVolumes] + " " + volume.ID)
	}
	// With an id of its own the claim is not provisional, so no hint can take it over.
	if spec.InstanceIDs = []string{uuid.Must(uuid.NewV7()).String()}; spec.Count > 1 {
		spec.Labels[labelCount], spec.InstanceIDs = strconv.Itoa(spec.Count), numberedIDs(spec.Count)
	}
	decision, err := l.Scheduler.Schedule(ctx, spec)
	if err != nil {
		return Created{}, tenantFault(err)
	}
	created.ID = decision.Placements[0].InstanceID
	return created, nil
}

// numberDigits is how many hex digits at the end of an id hold the server's
// number. The claims of a multi-create share their labels, so this is what
// gives each server its name in the same write that claims its room.
const numberDigits = 3

func numberedIDs(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		id := uuid.NewString()
		ids[i] = fmt.Sprintf("%s%0*x", id[:len(id)-numberDigits], numberDigits, i+1)
	}
	return ids
}

// chooseHost applies host or zone:host. Every caller is an operator here.
func chooseHost(req *Request, spec *scheduler.Request) error {
	if !req.NamesHost {
		return nil
	}
	zone, forced, _ := strings.Cut(req.Zone, ":")
	host, _ := req.server["host"].(string)
	_, byNode := req.server["hypervisor_hostname"]
	if byNode || strings.Contains(forced, ":") || (host == "") == (forced == "") {
		return invalidf("On an inventory, name a host either with host or with availability_zone as zone:host.")
	}
	spec.AvailabilityZone, spec.Hosts = zone, []string{cmp.Or(host, forced)}
	return nil
}

// anyImage lets a boot name an image that the inventory does not list.
type anyImage struct{ hoststate.Catalog }

func (c anyImage) Image(ctx context.Context, id string) (*hoststate.Image, error) {
	image, err := c.Catalog.Image(ctx, id)
	if errors.Is(err, hoststate.ErrNotFound) {
		return &hoststate.Image{ID: id}, nil
	}
	return image, err
}

// Server finds a server. An empty projectID stands for every project.
func (l *Ledger) Server(ctx context.Context, id, projectID string) (Server, error) {
	claim, err := l.Scheduler.Claim(ctx, id)
	if code := scheduler.CodeOf(err); code == scheduler.NotFound || code == scheduler.BadRequest ||
		err == nil && !isServer(&claim, projectID) {
		message := fmt.Sprintf("Instance %.128s could not be found.", id)
		return Server{}, &Fault{Status: http.StatusNotFound, Message: message}
	}
	return serverOf(&claim), tenantFault(err)
}

// Servers lists, in id order after marker, the servers that keep accepts.
func (l *Ledger) Servers(
	ctx context.Context, projectID, marker string, limit int, keep func(Server) bool,
) ([]Server, error) {
	claims, err := l.Scheduler.Claims(ctx, marker, limit, func(claim *scheduler.Claim) bool {
		return isServer(claim, projectID) && keep(serverOf(claim))
	})
	servers := make([]Server, len(claims))
	for i := range claims {
		servers[i] = serverOf(&claims[i])
	}
	return servers, tenantFault(err)
}

// Delete frees all that a server held.
func (l *Ledger) Delete(ctx context.Context, id, projectID string) error {
	if _, err := l.Server(ctx, id, projectID); err != nil {
		return err
	}
	if err := l.Scheduler.Release(ctx, id); scheduler.CodeOf(err) != scheduler.NotFound {
		return tenantFault(err)
	}
	return nil
}

// isServer leaves out the claims that came through another API.
func isServer(claim *scheduler.Claim, projectID string) bool {
	return claim.Labels[LabelName] != "" && !claim.Move && (projectID == "" || projectID == claim.ProjectID)
}

func serverOf(claim *scheduler.Claim) Server {
	server := Server{
		ID: claim.InstanceID, Name: claim.Labels[LabelName], Host: claim.Host, ProjectID: claim.ProjectID,
		FlavorID: claim.Labels[LabelFlavor], ImageID: claim.Labels[LabelImage],
		ReservationID: claim.Labels[labelReservation],
		Volumes:       strings.Fields(claim.Labels[labelVolumes]), CreatedAt: claim.CreatedAt,
	}
	if claim.Labels[labelCount] != "" {
		number, _ := strconv.ParseInt(server.ID[max(0, len(server.ID)-numberDigits):], 16, 32)
		server.Name = fmt.Sprintf("%s-%d", server.Name, number)
	}
	return server
}
