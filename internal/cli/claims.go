package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/scheduler"
)

func claimsCommand() *cobra.Command {
	return group("claims", "List and free the claims of a running Berth", listClaimsCommand(), deleteClaimsCommand())
}

func listClaimsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List claims", Args: cobra.NoArgs,
		Example: "  berth claims list --host node07\n" +
			"  berth claims list --url https://berth.example.org:8780 --os-cloud admin -o json",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	host := cmd.Flags().String("host", "", "Only claims on this host")
	project := cmd.Flags().String("project", "", "Only claims of the project with this id")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		claims, err := allClaims(cmd.Context(), berth, url.Values{"host": {*host}, "project_id": {*project}})
		if err != nil {
			return err
		}
		return out.print(map[string]any{"claims": claims}, func(w io.Writer) {
			printTable(w, "INSTANCE\tHOST\tMOVE\tPROJECT\tRESOURCES\tCREATED", claims, func(c scheduler.Claim) []any {
				return []any{c.InstanceID, c.Host, c.Move, c.ProjectID, amounts(&c), c.CreatedAt}
			})
		})
	}
	return cmd
}

func allClaims(ctx context.Context, berth *remote, query url.Values) (all []scheduler.Claim, _ error) {
	type page struct {
		Claims     []scheduler.Claim `json:"claims"`
		NextMarker string            `json:"next_marker"`
	}
	err := eachPage(ctx, berth, "/v1/claims", query, func(p *page) string {
		all = append(all, p.Claims...)
		return p.NextMarker
	})
	return all, err
}

func amounts(c *scheduler.Claim) (texts []string) {
	for _, class := range slices.Sorted(maps.Keys(c.Resources)) {
		texts = append(texts, fmt.Sprintf("%s=%d", class, c.Resources[class]))
	}
	for _, hold := range c.Pools {
		if hold.EndedAt.IsZero() {
			texts = append(texts, fmt.Sprintf("%s=%gGB", hold.Pool, hold.SizeGB))
		}
	}
	return texts
}

func deleteClaimsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete INSTANCE...", Short: "Free all that is held for instances", Args: cobra.MinimumNArgs(1),
		Example: "  berth claims delete 0b0e3f5c-6a53-4c1e-9d0e-1f7a4c2b9e11",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		freed, err := freeClaims(cmd.Context(), berth, ids)
		return errors.Join(err, out.print(map[string]any{"freed": freed}, func(w io.Writer) {
			for _, id := range freed {
				fmt.Fprintln(w, "freed", id)
			}
		}))
	}
	return cmd
}

// freeClaims stops at the first failure, and returns the ids before it.
func freeClaims(ctx context.Context, berth *remote, ids []string) ([]string, error) {
	for i, id := range ids {
		if err := berth.call(ctx, http.MethodDelete, "/v1/claims/"+url.PathEscape(id), nil, nil); err != nil {
			return ids[:i], fmt.Errorf("%s: %w", cell(id), err)
		}
	}
	return ids, nil
}
