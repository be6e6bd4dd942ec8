package app

import "github.com/spf13/cobra"

// features add routes and background work to a service that has its store,
// source and scheduler. Each has a file, and returns nil if it does not apply.
var features = []func(*service) error{
	addPlacement,
	addBackup,
	addDecisions,
	addUI,
	addLocality,
	addRollouts,
	addAttachments,
	addNova,
	addExtender,
	addShim,
}

func commands(plugins Plugins) []*cobra.Command {
	return []*cobra.Command{
		serveCommand(plugins),
		scheduleCommand(plugins),
		simulateCommand(plugins),
		snapshotCommand(plugins),
		generateCommand(),
		checkConfigCommand(plugins),
		doctorCommand(plugins),
		claimsCommand(),
		storeCommand(),
		explainCommand(),
		localityCommand(repairCommand()),
		rolloutCommand(),
		attachmentsCommand(),
		versionCommand(),
	}
}
