"""Made-up records, in place of the public archives."""

ORGANISMS = ["Homo sapiens", "Mus musculus", "Danio rerio"]
SRA_ENTITIES = {"study": "SRP", "sample": "SRS", "experiment": "SRX", "run": "SRR"}
PUBMED_FILES = ["pubmed26n0001", "pubmed26n0002"]


def fetch(prefix: str, batch: str = "", count: int = 3) -> list[dict]:
    """The same few records for the same arguments."""
    digits = "".join(filter(str.isdigit, batch))
    return [
        {"accession": f"{prefix}{digits}{number:03}", "organism": ORGANISMS[number % len(ORGANISMS)]}
        for number in range(count)
    ]


def accessions_table() -> str:
    rows = [record for prefix in SRA_ENTITIES.values() for record in fetch(prefix)]
    return "accession\torganism\n" + "".join(f"{row['accession']}\t{row['organism']}\n" for row in rows)
