from .errors import MudaError as MudaError
