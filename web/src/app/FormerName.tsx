import type { ReactNode } from "react";
import { Navigate, useLocation, useParams } from "react-router";
import { hasStatus } from "../api/client";
import { useApi } from "../api/queries";
import { to } from "../ui/Page";

/** Leads from an address with a flow's former name to the same screen under its present name. */
export function FormerName({ under, children }: { under: "flows" | "datasets"; children: ReactNode }) {
  const { flow = "" } = useParams();
  const { search } = useLocation();
  const { data, error } = useApi("GET /flows/{flow}", { flow }, { gcTime: 0 });
  // A flow that is renamed while it is open stays on show, since it may have unsaved edits.
  const name = data === undefined && hasStatus(error, 404) ? error.renamedTo : undefined;
  return name ? <Navigate to={to(under, name) + search} replace /> : children;
}
