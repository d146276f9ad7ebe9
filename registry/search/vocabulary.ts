import type { Address } from "../domain/address.ts";

// The field's own words. They are names of products, and never say whose package is meant.

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

/** True of every package, though few spell them out. */
export const CLIENT_NAMES = words("terraform opentofu tofu");

export const KIND_WORDS = new Map<string, Address["kind"]>([
  ...["provider", "providers", "plugin"].map((word) => [word, "provider"] as const),
  ...["module", "modules", "submodule", "submodules"].map((word) => [word, "module"] as const),
]);

/** Words that say nothing of which package is wanted. */
export const FILLER = words(`a an and are as at by can do does for from how i in into is it me my of on or our some that
  the to using via we what where which with
  build configure create creates creating deploy deploying find generate get install there looking make manage managing need provision provisioning
  set setup show up use want
  best doc docs documentation example examples good latest official please popular recommended tf version`);

/** What services consist of. A module that is named after its service often leaves that out: `sqs`, for a queue. */
export const THINGS = words(`bucket certificate chart cluster database db distribution function instance key queue
  record registry repository resource server service table topic zone`);

/** Words that a product's name is written with and without, as in `ovh` and `ovhcloud`. */
export const ENDINGS = ["cloud", "db", "io", "hq", "labs"];

/** The word that a system's products start with, and its packages leave out: Cloud SQL, Cloud Run. */
export const BRANDS = new Map([["cloud", "google"]]);

/** Each line has the names of one thing. */
const SAME = `
aws, amazon, amazon web services
google, gcp, google cloud, google cloud platform, gcloud
azurerm, azure, microsoft azure, azure resource manager
azuread, azure active directory, entra, entra id, microsoft entra, aad
azuredevops, ado, azdo
awscc, aws cloud control
alicloud, alibaba, alibaba cloud, aliyun
oci, oracle cloud, oracle cloud infrastructure
hcloud, hetzner, hetzner cloud
hcp, hashicorp cloud, hashicorp cloud platform
tfe, tfc, terraform cloud, terraform enterprise, hcp terraform
googleworkspace, gsuite
kubernetes, k8s, kube
github, gh
postgresql, postgres, pg, psql
mssql, sql server
mongodb, mongo
elasticsearch, elk
vsphere, vcenter, esxi
proxmox, pve, proxmox ve
fortios, fortigate
bigip, f5
routeros, mikrotik
libvirt, kvm
lz, landing zone
acme, lets encrypt
onepassword, 1password
ad, active directory
eks, elastic kubernetes service
aks, azure kubernetes service
gke, kubernetes engine, google kubernetes engine
gcs, cloud storage, google cloud storage
gce, compute engine
s3, simple storage service
ec2, elastic compute cloud
ecr, elastic container registry
rds, relational database service
iam, identity and access management
alb, application load balancer
nlb, network load balancer
lb, load balancer, load balancing
msk, managed kafka
ssm, systems manager
sso, single sign on, identity center
waf, web application firewall
vpc, virtual private cloud
vnet, virtual network
vm, virtual machine
vmss, virtual machine scale set
sg, security group
nsg, network security group
asg, autoscaling, autoscaling group, auto scaling group
tgw, transit gateway
apigateway, apigw
route53, r53
db, database
cert, certificate
repo, repository
`;

const byJoined = new Map<string, string[][]>();
for (const line of SAME.trim().split("\n")) {
  const names = line.split(", ").map((name) => name.split(" "));
  for (const name of names)
    byJoined.set(
      name.join(""),
      names.filter((other) => other !== name),
    );
}

/** The other names of what these words, written as one, stand for. */
export function otherNames(joined: string): string[][] {
  return byJoined.get(joined) ?? [];
}

export function singularOf(word: string): string {
  return word.length > 3 && word.endsWith("s") ? word.replace(/ies$/, "y").replace(/(?<!s)s$/, "") : word;
}
