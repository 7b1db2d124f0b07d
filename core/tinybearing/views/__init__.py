"""The ways a model can see a window. A new view is one module here, its C twin, and one line below."""

from tinybearing.views.combs import COMBS
from tinybearing.views.image import IMAGE, IMAGE_128
from tinybearing.views.orders import ORDERS
from tinybearing.views.spectrum import SPECTRUM
from tinybearing.views.view import View

VIEWS: dict[str, View] = {view.name: view for view in (COMBS, ORDERS, IMAGE, IMAGE_128, SPECTRUM)}
