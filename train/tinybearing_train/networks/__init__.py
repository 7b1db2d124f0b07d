"""The networks that a recipe can name."""

from tinybearing_train.networks import bands, comb_net, image_baselines, mobilenet, order_net, spectrum_resnet
from tinybearing_train.networks.network import NetworkBuilder

NETWORKS: dict[str, NetworkBuilder] = {
    "mobilenet-teacher": mobilenet.teacher,
    "mobilenet-student": mobilenet.student,
    "comb-teacher": comb_net.teacher,
    "comb-student": comb_net.student,
    "order-teacher": order_net.teacher,
    "order-student": order_net.student,
    "resnet": image_baselines.resnet,
    "shufflenet": image_baselines.shufflenet,
    "ghostnet": image_baselines.ghostnet,
    "spectrum-teacher": spectrum_resnet.teacher,
    "spectrum-student": spectrum_resnet.student,
    "plain-spectrum-teacher": spectrum_resnet.plain_teacher,
    "plain-spectrum-student": spectrum_resnet.plain_student,
    "band-levels": bands.band_levels,
    "band-net": bands.band_net,
}
